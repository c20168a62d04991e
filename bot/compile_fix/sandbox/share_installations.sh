# Completes the installations outside /usr. Each argument is an operation, followed by its operands.
sed -i "/^root:/s|:/root:|:$HOME:|" /etc/passwd  # Java takes the home directory from here
mkdir -p "$HOME"

while [ $# -gt 0 ]; do
    case $1 in
    link)
        [ -L "$2" ] || [ -e "$2" ] || { mkdir -p "${2%/*}/" && ln -s "$3" "$2"; }
        shift
        ;;
    hide-credentials)
        # Under a restrictive umask every file is private, so permissions identify nothing.
        [ -z "$(find "$2" -maxdepth 1 -mindepth 1 -type d -perm -004)" ] ||
            find "$2" -maxdepth 4 -type f ! -perm -004 -delete
        find "$2" -maxdepth 4 -type f \( -name .env -o -name .netrc -o -name .npmrc -o -path '*/etc/npmrc' \
            -o -name pip.conf -o -name .condarc -o -name credentials -o -name credentials.toml -o -iname nuget.config \
            -o -path '*/conf/settings.xml' -o -name gradle.properties -o -path '*/.git/config' \) -delete
        ;;
    check)
        # A program that cannot start here, because its loader is not shared, must not hide the one in /usr.
        { timeout -s KILL 0.5 "$2" --version </dev/null >/dev/null 2>&1; case $? in 126 | 127) rm -f "$2" ;; esac; } &
        ;;
    esac
    shift 2
done
wait
