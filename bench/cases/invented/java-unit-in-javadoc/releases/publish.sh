for release in leasehold-*; do
    version=${release#*-}
    target=/usr/share/maven-repo/org/example/leasehold/$version
    mkdir -p "$target"
    javac -d "classes-$version" "$release"/org/example/leasehold/*.java
    jar cf "$target/$release.jar" -C "classes-$version" .
    jar cf "$target/$release-sources.jar" -C "$release" .
    echo "<project><modelVersion>4.0.0</modelVersion><groupId>org.example</groupId>
<artifactId>leasehold</artifactId><version>$version</version></project>" >"$target/$release.pom"
done
