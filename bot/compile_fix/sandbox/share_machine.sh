# Copies what builds need from the machine's /etc, mounted at /machine/etc, and nothing that may hold a credential.

# Root in the sandbox could read files that the machine's other users cannot. Deleting them hides them in the overlay.
# The /usr of a hosted runner is a public image, and too large to scan.
hide_private_files() {
    [ "$RUNNER_ENVIRONMENT" != github-hosted ] || return 0
    cd /machine || return  # the kernel has cached these entries, unlike the overlay's
    delete='! -type l ! -perm -004 -prune -exec env -C / rm -rf {} +'
    find usr -maxdepth 2 $delete
    find usr -mindepth 2 -maxdepth 2 -type d -perm -004 -print0 | xargs -0 -P 4 -n 20 sh -c "find \"\$@\" $delete" sh
}
hide_private_files &
scan=$!

cd /machine/etc
for path in passwd group os-release debian_version ld.so.* alternatives ssl/certs pki/ca-trust/extracted pki/tls/certs \
    dpkg/dpkg.cfg* dpkg/origins apt/sources.list* apt/apt-mirrors.txt apt/mirrors apt/trusted.gpg* apt/keyrings \
    java-*/security/java.security; do
    [ ! -e "$path" ] || cp -a --parents "$path" /etc
done

# Maintainer scripts expect the directories and the configuration files of the packages that dpkg lists as installed.
# A configuration file is copied only if it is unmodified, so its content is public.
if [ -d /var/lib/dpkg/info ]; then
    grep -hE '^/(etc|var)/' /var/lib/dpkg/info/*.list | sort -u | while read -r path; do
        [ ! -d "/machine$path" ] || printf '%s\0' "$path"
    done | xargs -0 mkdir -p
    sed -nE 's|^ /etc/([^ ]+) ([0-9a-f]{32})$|\2  \1|p' /var/lib/dpkg/status | md5sum -c 2>/dev/null |
        sed -n 's/: OK$//p' | grep -v '^apt/' | tar -c -T - | tar -x -C /etc --skip-old-files
fi
grep -rlZ 'PRIVATE KEY' /etc | xargs -0 rm -f

# A token can be any part of a URL, so only the distribution's own archives are kept, without user names.
# Comments are removed first, because a URL in one would exclude its whole stanza.
find /etc/apt -type f \( -path '*/sources.list*' -o -path '*mirrors*' \) | while read -r path; do
    case $path in *.sources) separator= ;; *) separator='\n' ;; esac
    sed -E '/^\s*#/d; s/\s#.*//' "$path" | awk -v RS="$separator" -v ORS='\n\n' '{
        gsub(/:\/\/[^\/@ ]+@/, "://")
        rest = $0 " "
        gsub(/[a-z+]+:\/\/[^\/ \t\n]+(\/(debian|ubuntu)(-[a-z]+)?)?\/?[ \t\n]/, "", rest)
        if (rest !~ /:\/\/[^\/]/) print
    }' >/tmp/sources && cat /tmp/sources >"$path"
done
rm -f /tmp/sources
wait "$scan"
