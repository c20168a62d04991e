# Runs one script in a sandbox, with the shims on PATH. Arguments: the tools directory, the text of the shim (on the
# first call only), directories for PATH, the working directory, the script, and the shell's command line.
tools=$1
wrapper='#!/bin/sh\n. "%s"\n' # unlike a link, it is created without starting a process
if [ -n "$2" ]; then
    rm -rf "$tools"
    mkdir -p "$tools/bin" "$tools/trace"
    printf %s "$2" >"$tools/shim"
    printf "$wrapper" "$tools/shim" >"$tools/bin/sudo"
fi
find "$tools/trace" -type f -delete
PATH=$3$PATH

# Only installed programs get a shim, so that a check for a missing program still fails.
IFS=:
for directory in $PATH; do
    for program in "$directory"/apt "$directory"/apt-get @PROGRAMS@; do
        name=${program##*/}
        [ ! -x "$program" ] || [ -e "$tools/bin/$name" ] || printf "$wrapper" "$tools/shim" >"$tools/bin/$name"
    done
done
unset IFS
chmod +x "$tools"/bin/*

export PATH="$tools/bin:$PATH"
cd "$4" || exit
printf '%s\n' "$5" >"$tools/script"
shift 5
exec "$@"
