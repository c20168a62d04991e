npm install --global typescript@7
mkdir /opt/packages
npm pack --pack-destination /opt/packages ./tillroll-*
