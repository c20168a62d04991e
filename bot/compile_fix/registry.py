"""Every language and build system. The core reaches them only through this module."""

from compile_fix.analysis.file_types import FileTypes
from compile_fix.build_systems.autotools import Autotools
from compile_fix.build_systems.cargo import Cargo
from compile_fix.build_systems.cmake import CMake
from compile_fix.build_systems.dotnet import Dotnet
from compile_fix.build_systems.go_modules import GoModules
from compile_fix.build_systems.gradle import Gradle
from compile_fix.build_systems.make import Make
from compile_fix.build_systems.maven import Maven
from compile_fix.build_systems.meson import Meson
from compile_fix.build_systems.native_packages import Conan, Vcpkg
from compile_fix.build_systems.ninja import Ninja
from compile_fix.build_systems.npm import Npm
from compile_fix.build_systems.simple import BuildScript, IMake, OtherTool, QMake, SCons, Waf
from compile_fix.build_systems.uv import Uv
from compile_fix.languages.c import C
from compile_fix.languages.csharp import CSharp
from compile_fix.languages.generic import Generic
from compile_fix.languages.go import Go
from compile_fix.languages.java import Java
from compile_fix.languages.kotlin import Kotlin
from compile_fix.languages.python import Python
from compile_fix.languages.rust import Rust
from compile_fix.languages.typescript import TypeScript
from compile_fix.protocols import BuildSystem, Language, Plugin

LANGUAGES: tuple[Language, ...] = (
    Rust(),
    Go(),
    Java(),
    Kotlin(),
    TypeScript(),
    Python(),
    CSharp(),
    C(),
    Generic(),  # the fallback, so it is last
)
BUILD_SYSTEMS: tuple[BuildSystem, ...] = (  # in order of preference within a directory
    CMake(),
    Meson(),
    Autotools(),
    Make(),
    Ninja(),
    SCons(),
    Waf(),
    QMake(),
    IMake(),
    Cargo(),
    GoModules(),
    Maven(),
    Gradle(),
    Dotnet(),
    Npm(),
    Uv(),
    Vcpkg(),
    Conan(),
    OtherTool(),
    BuildScript(),
)
PLUGINS: tuple[Plugin, ...] = (*BUILD_SYSTEMS, *LANGUAGES)
BUILD_TRAITS = tuple(plugin.traits for plugin in PLUGINS)
FILE_TYPES = FileTypes(LANGUAGES, BUILD_SYSTEMS)
