"""Uses the compiler to find the system header that declares a name.

The first header after which a name compiles is chosen, so each is listed before those that include it.
"""

import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence

from compile_fix.languages.c import syntax
from compile_fix.languages.c.fixers.support.compiler import run_probe
from compile_fix.languages.c.fixers.support.header_probes import HeaderByName, HeaderProbe, HeaderProber
from compile_fix.languages.c.fixers.support.includes import count_include_operands
from compile_fix.languages.c.fixers.support.preamble import CONFIG_HEADER, FEATURE_MACRO
from compile_fix.languages.c.fixers.support.unresolved_names import UnresolvedName
from compile_fix.source.tree import Tree

_ISO_C = """
    stddef stdint stdarg limits float errno ctype assert time locale string stdio stdlib math inttypes wchar wctype
    fenv setjmp signal
"""
_C_AND_POSIX = """
    stddef stdint stdbool stdarg stdalign limits float errno ctype assert time sys/select sys/types locale strings
    string stdio alloca endian stdlib math inttypes unistd getopt wchar wctype fenv setjmp signal sys/stat fcntl
    sys/time sys/resource sys/wait sys/uio sys/socket sys/un netinet/in netinet/tcp arpa/inet netdb net/if ifaddrs
    dirent sys/ioctl termios sys/mman sys/file poll sched pthread semaphore dlfcn pwd grp utime syslog regex glob
    fnmatch libgen iconv langinfo libintl spawn search wordexp ftw sys/times sys/utsname sys/statvfs sys/ipc sys/msg
    sys/sem sys/shm sys/param sys/sysmacros sys/epoll sys/inotify sys/prctl sys/random sys/syscall malloc err
    sysexits execinfo byteswap pty stdatomic
"""
_COMMON_CPP = """
    type_traits initializer_list limits utility tuple new typeinfo exception numeric algorithm array vector deque list
    set map unordered_set unordered_map string_view string stdexcept system_error optional functional atomic memory
    queue stack iostream iterator sstream fstream iomanip
"""
_UNCOMMON_CPP = """
    variant any ratio chrono bitset locale complex valarray random regex mutex thread condition_variable shared_mutex
    future filesystem charconv bit span numbers ranges format
"""
C_HEADERS = [f"{name}.h" for name in _C_AND_POSIX.split()]
CPP_HEADER_BY_C_HEADER = {f"{name}.h": f"c{name}" for name in _ISO_C.split()}
# Each tier takes a second or more to compile.
_CPP_TIERS = [[*CPP_HEADER_BY_C_HEADER.values(), *_COMMON_CPP.split()], _UNCOMMON_CPP.split()]
# Earlier headers also declare these names.
_CONVENTIONAL_HEADERS = {"pid_t": "sys/types.h", "timeval": "sys/time.h", "chrono": "chrono"}
_FEATURES = ("_POSIX_C_SOURCE 200809L", "_XOPEN_SOURCE 700", "_GNU_SOURCE", "_DEFAULT_SOURCE")  # most portable first
_MAX_CANDIDATES = 12
_LINUX_HEADER = re.compile(r"(?:sys/(?:sysmacros|epoll|inotify|prctl)|endian|byteswap|pty|malloc|alloca|linux/.*)\.h")
_PORTABLE_HEADER = re.compile(r"(?:std(?:bool|align|atomic)|sys/types|sys/stat|fcntl)\.h")  # besides ISO C


def get_platform_condition(tree: Tree, operand: str, included_operands: Iterable[str]) -> str:
    """Return the directive that keeps `operand` from the platforms that lack it, or "" if none is needed.

    None is needed if the file's unconditional `included_operands` already restrict it to the same platforms.
    """
    header, *included_headers = (text.strip("<>") for text in (operand, *included_operands))
    if _LINUX_HEADER.fullmatch(header):
        return "" if any(map(_LINUX_HEADER.fullmatch, included_headers)) else "#ifdef __linux__"
    if not _is_posix_header(header) or any(map(_is_posix_header, included_headers)):
        return ""
    supports_windows = tree.search_lines("_?WIN32|_MSC_VER|MSVC", word=True, globs=(*syntax.GLOBS, "*CMakeLists.txt"))
    return "#ifndef _MSC_VER" if supports_windows else ""


def _is_posix_header(header: str) -> bool:
    return header in C_HEADERS and header not in CPP_HEADER_BY_C_HEADER and not _PORTABLE_HEADER.fullmatch(header)


class SystemHeaders(HeaderProber):
    """The searches for a name in the system headers."""

    def find_standard_headers(self, names: Sequence[UnresolvedName]) -> HeaderByName:
        """Search the headers of the C library, POSIX and the C++ library."""
        unqualified = [name for name in names if not name.is_in_std]
        (headers,) = self.find_headers(unqualified, [self._create_probe(C_HEADERS)])
        for tier in _CPP_TIERS if self.language == "c++" else ():
            uses_std = self.context.tree.search_lines(r"using\s+namespace\s+std\b", globs=syntax.GLOBS)
            remaining = [name for name in names if name not in headers and (name.is_in_std or uses_std)]
            probe = self._create_probe(tier, "namespace std {} using namespace std;")
            headers |= self.find_headers(remaining, [probe])[0]
        return {name: _CONVENTIONAL_HEADERS.get(name.identifier, header) for name, header in headers.items()}

    def find_feature_macro(self, names: Sequence[UnresolvedName]) -> tuple[str, HeaderByName]:
        """Return the feature macro that exposes the most `names`, and their headers."""
        is_strict = any(re.match(r"-ansi|-std=(c\d|iso)", argument) for argument in self.invocation.argv)
        features = list(_FEATURES[0 if is_strict else 2 :])  # in a GNU dialect, the first two would hide names
        if re.search(rb"strerror_r|basename", self.unit.raw):  # the GNU versions behave differently
            features.remove("_GNU_SOURCE")
        probes = [self._create_probe(C_HEADERS, f"#undef {text.split()[0]}\n#define {text}") for text in features]
        return max(zip(features, self.find_headers(names, probes), strict=True), key=lambda pair: len(pair[1]))

    def find_library_header(self, name: UnresolvedName) -> str | None:
        """Return the header that declares `name` in another library that the project uses, if there is exactly one."""
        candidates = sorted(self._find_headers_with_word(name.identifier) - {*C_HEADERS})
        if not 0 < len(candidates) <= _MAX_CANDIDATES:
            return None
        # Many headers compile only after their library's main header.
        included = [include.name for include in self.unit.includes if "/" in include.name]
        probes = [
            self._create_probe([*(other for other in included if other.startswith(header.split("/")[0] + "/")), header])
            for header in candidates
        ]
        results = zip(candidates, self.find_headers([name], probes), strict=True)
        headers = [candidate for candidate, result in results if result.get(name) == candidate]
        headers = [header for header in headers if count_include_operands(self.context.tree, header)] or headers
        return headers[0] if len(headers) == 1 else None

    def _find_headers_with_word(self, word: str) -> set[str]:
        """Search the system headers that the project includes, and those in the same directories."""
        lines = {match.text for match in self.context.tree.search_lines(r"^\s*#\s*include\s*<", globs=syntax.GLOBS)}
        names = set(re.findall(r"<(.+?)>", "\n".join(lines)))
        sibling_globs = {f"{shlex.quote(directory)}/*.h*" for name in names if (directory := posixpath.dirname(name))}
        script = f"""
            "$@" -x {self.language} -E -v /dev/null 2>&1 | sed -n '/^#include <...>/,/^End of/s/^ //p' |
            while read -r directory; do
              (cd "$directory" && grep -lsw -e {word} -- {shlex.join(names)} {" ".join(sibling_globs)})
            done"""
        return set(run_probe(self.context, self.invocation, script).output.splitlines())

    def _create_probe(self, headers: Iterable[str], prelude: str = "") -> HeaderProbe:
        """Start with the feature macros and the configuration header that precede the unit's other includes."""
        lines = []
        for directive in self.unit.directives:
            if directive.keyword == "define" and FEATURE_MACRO.match(directive.argument):
                lines.append(f"#define {directive.argument}")
            elif directive.keyword == "include" and CONFIG_HEADER.search(directive.argument[:-1]):
                lines.append(f"#if __has_include({directive.argument})\n#include {directive.argument}\n#endif")
            elif directive.keyword == "include":
                break
        return HeaderProbe("\n".join([*lines, prelude]), tuple(headers))
