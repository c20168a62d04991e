git init -q /opt/gridlet
for release in gridlet-*; do
    git -C /opt/gridlet --work-tree "$PWD/$release" add -A
    git -C /opt/gridlet -c user.name=Case -c user.email=case@example.com commit -qm "$release"
    git -C /opt/gridlet tag "v${release#*-}"
done
