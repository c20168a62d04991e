mkdir /opt/wheels
printf '[global]\nno-index = true\nfind-links = /opt/wheels\n' >/etc/pip.conf
for release in pricewright-*; do (
    cd "$release"
    mkdir "$release.dist-info"
    touch pricewright/py.typed "$release.dist-info/RECORD"
    printf 'Metadata-Version: 2.1\nName: pricewright\nVersion: %s\n' "${release#*-}" >"$release.dist-info/METADATA"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$release.dist-info/WHEEL"
    find * -type f | sed 's/$/,,/' >../RECORD
    mv ../RECORD "$release.dist-info"
    python3 -m zipfile -c "/opt/wheels/$release-py3-none-any.whl" *
) done
