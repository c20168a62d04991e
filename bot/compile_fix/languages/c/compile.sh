# The shim's command for a C or C++ compiler. It caches objects by the arguments and the content of every file that the
# preprocessor reads. The first build stores them. Later builds list those files anew, so a hidden header is noticed.
case "$name:$* " in clang*.c\ * | clang*.c[cp]* | clang*.cxx*) set -- "$@" -fdiagnostics-parseable-fixits ;; esac
export LANGUAGE=en GCC_EXTRA_DIAGNOSTIC_OUTPUT=fixits-v1
cache=$tools/cache/c

# Sets $object and $depfile, and fails unless each option is known to name no other input or output.
parse_arguments() {
    source= object= depfile= previous=
    case " $* " in *conftest* | */CMakeScratch/*) return 1 ;; *" -c "*) ;; *) return 1 ;; esac
    for argument; do
        case $previous:$argument in
        -o:*) object=$argument ;;
        -MF:*) depfile=$argument ;;
        -M[TQ]:* | -[IDUx]:* | -isystem:* | -iquote:* | -include:* | *:-f*-prefix-map=*) ;;
        *:-MD | *:-MMD) depfile=${depfile:--} ;;
        *:-f*=*[./]* | *:-f*list=* | *:-f*prof* | *:-f*cover* | *:-fbranch-prob* | *:-fmodule* | *:-fplugin* | *:-fdump* | \
            *:-fdeps* | *:-fsave* | *:-fsyntax* | *:-f*-usage* | *:-f*-info* | *:-ftime* | *:-gsplit* | *:-W[ap],*) return 1 ;;
        *:-[IDUOWfgm]* | *:-[cowx] | *:-M[FTQP] | *:-std* | *:-isystem* | *:-iquote* | *:-include | *:-pedantic* | \
            *:-pthread | *:-pipe | *:-ansi | *:-nostd*) ;;
        *:-* | *:@*) return 1 ;;
        *.c | *.cc | *.cpp | *.cxx) [ -z "$source" ] && source=${argument##*/} || return ;;
        *) return 1 ;;
        esac
        previous=$argument
    done
    object=${object:-${source%.*}.o}
    [ "$depfile" != - ] || depfile=${object%.*}.d
    [ -n "$source" ]
}

# Prints the Make rule that lists the files that the call would read.
scan_inputs() {
    for argument; do
        shift
        case $previous:$argument in -o:* | -M[FTQ]:* | *:-[co] | *:-M*) ;; *) set -- "$@" "$argument" ;; esac
        previous=$argument
    done
    "$real" "$@" -M -w
}

# Sets $inputs and $entry from $rule.
compute_key() {
    inputs=$(printf '%s\n' "$rule" | sed 's/^[^:]*://; s/\\$//') && hashes=$(printf %s "$inputs" | xargs md5sum) || return
    entry=$({ ls -lL --full-time "$real"; printf '%s\0' "$PWD" "$hashes" "$COMPILER_PATH$CCC_OVERRIDE_OPTIONS" "$@"; } | md5sum)
    entry=$cache/${entry%% *}
}

if ! parse_arguments "$@"; then
    "$real" "$@"
elif [ -f "$cache/filled" ]; then
    if { rule=$(scan_inputs "$@") && compute_key "$@" && cp "$entry.o" "$object" &&
        { [ -z "$depfile" ] || cp "$entry.d" "$depfile"; }; } 2>/dev/null; then
        cat "$entry.log" >&2
    else
        "$real" "$@"
    fi
else
    log=$cache/$$.log
    [ -d "$cache" ] || mkdir -p "$cache"
    { true >"$log" && true >"$log.start"; } 2>/dev/null || { "$real" "$@"; return; }
    if [ -n "$depfile" ]; then "$real" "$@"; else "$real" "$@" -MD -MF "$log.d"; fi 2>"$log"
    status=$?
    cat "$log" >&2
    # An input must not change during the call. The preprocessor does not list the files that inline assembly reads.
    [ $status = 0 ] && {
        case " $* " in *" -MMD "* | *" -include "*) rule=$(scan_inputs "$@") ;; *) rule=$(cat "${depfile:-$log.d}") ;; esac &&
            compute_key "$@" && [ -z "$(printf %s "$inputs" | xargs sh -c \
            'find "$@" -newer "$0"; grep -lF -e .incbin -e ".include " -e ".include\\" "$@"' "$log.start")" ] &&
            cp "$log" "$entry.log" && { [ -z "$depfile" ] || cp "$depfile" "$entry.d"; } && cp "$object" "$entry.o"
    } 2>/dev/null
    return $status
fi
