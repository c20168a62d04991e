# The shim's command for Node.js. It makes tsc incremental, which skips the files whose content and imports are
# unchanged. tsc does not emit those again, so their outputs are kept too.
case $1 in */tsc) ;; *) exec "$real" "$@" ;; esac
case " $* " in *" -"[bhvw]" "* | *" --build "* | *" --watch "* | *" --version "* | *" --init "* | *" --list"* | \
    *" --showConfig "*) exec "$real" "$@" ;; esac
key=$(printf '%s\0' "$PWD" "$@" | md5sum)
entry=$tools/cache/tsc/${key%% *}
mkdir -p "$entry/outputs"
output=$("$real" "$@" --incremental --tsBuildInfoFile "$entry/tsbuildinfo" --listEmittedFiles)
status=$?
case $output in *TS5[01][0-9][0-9]:* | *TS63[0-9][0-9]:*) exec "$real" "$@" ;; esac # the options conflict
printf '%s\n' "$output" | sed '/^TSFILE: /d'
printf '%s\n' "$output" | sed -n '/\/tsbuildinfo$/d; s/^TSFILE: //p' | tr '\n' '\0' |
    xargs -0r cp -p --parents -t "$entry/outputs" && cp -R "$entry/outputs/." / || exec "$real" "$@"
return $status
