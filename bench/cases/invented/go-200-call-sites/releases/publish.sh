proxy=/opt/proxy/example.com/tarry/@v
mkdir -p $proxy example.com
for version in v0.8.0 v1.0.0; do
    mv tarry-$version example.com/tarry@$version
    cp example.com/tarry@$version/go.mod $proxy/$version.mod
    echo "{\"Version\": \"$version\"}" >$proxy/$version.info
    echo $version >>$proxy/list
    find example.com/tarry@$version -type f | python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    for path in sys.stdin.read().split(): archive.write(path)' $proxy/$version.zip
done
go env -w GOPROXY=file:///opt/proxy GOSUMDB=off
