# Wraps compilers and build tools on PATH. It makes builds keep going, and records each call for trace.py:
# status, directory, detail, argument count and arguments, each terminated by a NUL.
name=${0##*/}
tools=${0%/bin/*}

[ "$name" != sudo ] || {
    while case $1 in -[ug]) shift ;; -*) ;; *) false ;; esac; do shift; done
    exec env "$@"
}

# Searching only after this directory lets an earlier wrapper, such as ccache, call the shim without recursion.
remaining=${PATH#*"$tools/bin:"}:
until real=${remaining%%:*}/$name; [ -f "$real" ] && [ -x "$real" ] && [ "$real" != "$0" ]; do
    remaining=${remaining#*:}
    [ -n "$remaining" ] || { echo "$name: command not found" >&2; exit 127; }
done

# A driver's detail is its environment, which is needed to repeat the call.
run_driver() {
    [ -z "$COMPILE_FIX_NESTED" ] || exec "$real" "$@"
    detail=$(export -p)
    export COMPILE_FIX_NESTED=1
    run_program "$@"
}

# A compiler's detail is its standard error.
run_compiler() {
    { detail=$(run_program "$@" 2>&1 >&9); } 9>&1
    status=$?
    [ -z "$detail" ] || printf '%s\n' "$detail" >&2
    return $status
}

run_unrecorded() {
    run_program "$@"
    exit
}

case $name in
apt | apt-get)
    # Unlike an image, a runner has package lists and assumes yes.
    case " $* " in *" update "*) ;; *) ls /var/lib/apt/lists/*_Packages* >/dev/null 2>&1 || "$real" update -qq ;; esac
    exec "$real" -o APT::Get::Assume-Yes=true "$@"
    ;;
@CASES@
esac
status=$?
{ printf '%s\0' "$status" "$PWD" "$detail" $(($# + 1)) "$name" "$@" >>"$tools/trace/$$"; } 2>/dev/null
exit $status
