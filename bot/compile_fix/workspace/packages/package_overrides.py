"""Packages whose names cannot be derived from the dependencies that they provide."""

import re

from compile_fix.workspace.packages.missing_dependencies import MissingDependency

# Each pattern is matched against the whole name of a dependency, in lower case.
_PROVIDES = {
    # Compression, cryptography, networks and databases
    "zlib1g-dev": r"z|zlib(\.h)?|libz|zconf\.h",
    "libbz2-dev": r"bzlib\.h|bzip2",
    "liblzma-dev": r"xz",
    "libssl-dev": r"openssl(/.*)?|(lib)?crypto|(lib)?ssl",
    "libmbedtls-dev": r"mbed(crypto|x509)",
    "nettle-dev": r"hogweed",
    "libkrb5-dev": r"gssapi(/.*|\.h|_krb5)?|krb5(\.h|-config)",
    "libldap-dev": r"lber(\.h)?",
    "libwrap0-dev": r"tcpd\.h",
    "libcurl4-openssl-dev": r"curl(/.*|-config)?|libcurl",
    "libpq-dev": r"pg_config|(postgresql/)?libpq-fe\.h",
    "libmariadb-dev-compat": r"mysql(/.*|_config|client)?",
    "libgdbm-compat-dev": r"ndbm\.h|gdbm_compat",
    # The system and its binaries
    "libncurses-dev": r"(lib)?n?cursesw?(\.h|/.*)?|term(cap|info)?(\.h)?|tinfow?|(panel|menu|form)w?(\.h)?",
    "libelf-dev": r"gelf\.h",
    "libdw-dev": r"elfutils/.*|dwarf\.h",
    "binutils-dev": r"opcodes|dis-asm\.h",
    "libcap-dev": r"sys/capability\.h",
    "libpam0g-dev": r"security/_?pam.*",
    # Windows, graphics and sound
    "libx11-dev": r"x|x11/x(lib|util|atom)?\.h",
    "x11proto-dev": r"xproto",
    "libxt-dev": r"x11/(intrinsic|stringdefs|shell)\.h",
    "libxext-dev": r"x11/extensions/(shape|xshm|dpms|xdbe|sync)\.h",
    "libxi-dev": r"x11/extensions/xinput2?\.h",
    "libxtst-dev": r"x11/extensions/(xtest|record)\.h",
    "libxss-dev": r"x11/extensions/scrnsaver\.h|xscrnsaver",
    "libxxf86vm-dev": r"x11/extensions/xf86vmode\.h",
    "libxcb-util-dev": r"xcb(/xcb_|-)(aux|atom|event|util)(\.h)?",
    "libmotif-dev": r"xm(/.*)?",
    "libgl-dev": r"gl|gl/glx?\.h",
    "libglvnd-dev": r"opengl",
    "libglu1-mesa-dev": r"gl/glu\.h",
    "opencl-c-headers": r"cl/.*\.h",
    "libglib2.0-dev": r"g(lib|io|io-unix|object|thread|module)(-2\.0|2|\.h)?|(am_(path_)?)?glib[-_].*|gdbus-codegen",
    "libgtk-3-dev": r"g[td]k\+?-3\.0|gtk3",
    "libgtk2.0-dev": r"g[td]k\+?-2\.0|gtk2|am_path_gtk_2_0",
    "qt6-base-dev": r"qt6?(core|gui|widgets|network)?",
    "qt6-tools-dev": r"qt6(linguisttools|help|designer)",
    "qtbase5-dev": r"qt5(core|gui|widgets|network)?|qmake",
    "qttools5-dev": r"qt5(linguisttools|help|designer)",
    "libjpeg-dev": r"(lib)?jpeg|jpeglib\.h",
    "libasound2-dev": r"alsa(/.*)?|am_path_alsa",
    "libopenal-dev": r"al/alc?\.h",
    # Libraries of general use
    "libboost-dev": r"boost(/.*)?",
    "libgtest-dev": r"gtest(/.*)?",
    "uthash-dev": r"ut(list|array|string)\.h",
    "python3-dev": r"python(\.h|libs|3|3?-config)",
    # Build tools and their macros
    "build-essential": r"make|cc|gcc|[cg]\+\+",
    "ninja-build": r"ninja",
    "extra-cmake-modules": r"ecm",
    "automake": r"autoreconf|aclocal",
    "autoconf-archive": r"ax_\w+",
    "libtool": r"libtoolize|lt_init|a[cm]_prog_libtool",
    "libtool-bin": r"libtool",
    "libltdl-dev": r"ltdl_init|lt_lib_dlload",
    "pkgconf": r"pkg-?config|pkg_(check_modules|prog_pkg_config)",
    "gettext": r"msgfmt|msgmerge|xgettext|am_(gnu_gettext.*|iconv|nls)|ac_lib_\w+",
    "intltool": r"(it|ac)_prog_intltool|intltoolize",
    "xutils-dev": r"xorg[_-]\w+|xmkmf|imake|makedepend",
    "python-is-python3": r"python",
    "bsdextrautils": r"hexdump|col|column",
    # Generators of code and manuals
    "bison": r"yacc",
    "flex": r"lex",
    "libfl-dev": r"fl|l|flexlexer\.h",
    "protobuf-compiler": r"protoc",
    "rpcsvc-proto": r"rpcgen",
    "qttools5-dev-tools": r"lrelease",
    "gtk-doc-tools": r"gtk_doc_check|gtkdocize|enable_gtk_doc",
    "texinfo": r"makeinfo|texi2(any|dvi|pdf)",
    "groff-base": r"[gnt]roff|tbl|soelim",
    "asciidoc-base": r"a2x|asciidoc",
    "docbook-utils": r"docbook2(man|html)",
    "libxml2-utils": r"xmllint",
    "graphviz": r"dot",
    "python3-docutils": r"rst2(man|html)(\.py)?",
    "python3-sphinx": r"sphinx-build",
}


def find_package_override(dependency: MissingDependency) -> str | None:
    return next((package for package, names in _PROVIDES.items() if re.fullmatch(names, dependency.name.lower())), None)
