mkdir -p /opt/crates ~/.cargo
for release in spillway-*; do
    cp -r "$release" /opt/crates
    echo '{"files": {}}' >"/opt/crates/$release/.cargo-checksum.json"
done
printf '[source.crates-io]\nreplace-with = "local"\n[source.local]\ndirectory = "/opt/crates"\n' >~/.cargo/config.toml
