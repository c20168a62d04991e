# Composite actions that replace common actions in a sandbox. `for` lists the actions that each replaces; a name without
# an owner is a helper for the others. With `fallback`, the real action is tried first. actions.py defines
# versionSuffix() and joinArguments().

- for: [actions/cache, actions/cache/restore, actions/cache/save, step-security/harden-runner,
        ammaraskar/gcc-problem-matcher, ilammy/msvc-dev-cmd, jlumbroso/free-disk-space, swatinem/rust-cache]

# The job's own repository is already checked out. A private one was fetched into the source, which is the action's path.
- for: [actions/checkout]
  runs:
    steps:
      - if: inputs.repository && inputs.repository != github.repository
        name: Check out ${{ inputs.repository }}
        run: |
          mkdir -p '${{ inputs.path || '.' }}'
          cd '${{ inputs.path || '.' }}'
          cp -a '${{ github.action_path }}/.compile-fix/${{ inputs.repository }}/.' . 2>/dev/null && exit
          git init -q
          git remote add origin '${{ github.server_url }}/${{ inputs.repository }}'
          GIT_TERMINAL_PROMPT=0 git pull -q --depth=1 origin '${{ inputs.ref || 'HEAD' }}' ||
            { echo '${{ inputs.repository }} cannot be fetched without credentials.'; exit 1; }
          case '${{ inputs.submodules }}' in true|recursive) git -C . submodule update --init --recursive ;; esac

- for: [apt, awalsh128/cache-apt-pkgs-action]
  runs:
    steps:
      - name: Install packages
        env:
          PACKAGES: ${{ inputs.packages }}
        run: dpkg -s $PACKAGES >/dev/null 2>&1 || { sudo apt-get update; sudo apt-get install -y $PACKAGES; }

# A tool that the environment has is kept: a runner's is often newer than the distribution's.
- for: [tool]
  runs:
    steps:
      - name: Install ${{ inputs.program }}
        run: |
          command -v ${{ inputs.program }} ||
            { sudo apt-get update; sudo apt-get install -y ${{ inputs.packages || inputs.program }}; }

- for: [actions/setup-python]
  fallback: true
  runs:
    steps:
      - {uses: apt, with: {packages: python3-pip python3-venv python-is-python3}}

- for: [ninja, seanmiddleditch/gha-setup-ninja, ashutoshvarma/setup-ninja, turtlesec-no/get-ninja,
        llvm/actions/install-ninja]
  fallback: true
  runs:
    steps:
      - {uses: tool, with: {program: ninja, packages: ninja-build}}

- for: [lukka/get-cmake, jwlawson/actions-setup-cmake, ssrobins/install-cmake]
  fallback: true
  runs:
    steps:
      - {uses: tool, with: {program: cmake}}
      - uses: ninja
      - if: contains(inputs.cmakeVersion || inputs.cmake-version || inputs.version, '.')
        name: Install the requested CMake
        continue-on-error: true
        run: |
          release=$(echo '${{ inputs.cmakeVersion || inputs.cmake-version || inputs.version }}' | grep -oE '[0-9]+\.[0-9]+')
          cmake --version | grep -F "version $release." && exit
          command -v pip3 || { sudo apt-get update; sudo apt-get install -y --no-install-recommends python3-pip; }
          pip3 install "cmake==$release.*"

# A cache starts empty, and a hit would hide the compiler's warnings from the judge.
- for: [hendrikmuhs/ccache-action, chocobo1/setup-ccache-action]
  runs:
    steps:
      - {uses: mozilla-actions/sccache-action, if: "inputs.variant == 'sccache'"}
      - {uses: tool, with: {program: ccache}, if: "inputs.variant != 'sccache'"}
      - run: echo CCACHE_DISABLE=1 >> $GITHUB_ENV

- for: [mozilla-actions/sccache-action]
  runs:
    steps:
      - name: Install a pass-through sccache
        run: |
          printf '#!/bin/sh\ncase $1 in -*) ;; *) exec "$@" ;; esac\n' > /usr/local/bin/sccache
          chmod +x /usr/local/bin/sccache

# `name` is such as gcc, gcc-13 or llvm-17.0.6. `link` makes it the default compiler, and `export` sets CC and CXX.
- for: [compiler]
  runs:
    steps:
      - name: Install ${{ inputs.name }}
        env: &compilers
          C: ${{ startsWith(inputs.name, 'g') && 'gcc' || 'clang' }}${{ versionSuffix(inputs.name) }}
          CPLUSPLUS: ${{ startsWith(inputs.name, 'g') && 'g++' || 'clang++' }}${{ versionSuffix(inputs.name) }}
        run: |
          command -v ${{ env.CPLUSPLUS }} ||
            { sudo apt-get update; sudo apt-get install -y ${{ startsWith(inputs.name, 'g') && env.CPLUSPLUS || env.C }}; }
      - if: inputs.link == 'true'
        name: Choose ${{ inputs.name }}
        env: *compilers
        run: |
          CC=${{ env.C }} CXX=${{ env.CPLUSPLUS }}
          for name in cc "${CC%-*}"; do ln -sf "/usr/bin/$CC" "/usr/local/bin/$name"; done
          for name in c++ "${CXX%-*}"; do ln -sf "/usr/bin/$CXX" "/usr/local/bin/$name"; done
      - if: inputs.export == 'true'
        env: *compilers
        run: |
          echo CC=$C >> $GITHUB_ENV
          echo CXX=$CPLUSPLUS >> $GITHUB_ENV

- for: [egor-tensin/setup-gcc]
  fallback: true
  inputs: {cc: {default: 1}}
  outputs:
    gcc: {value: "gcc${{ versionSuffix(inputs.version) }}"}
    gxx: {value: "g++${{ versionSuffix(inputs.version) }}"}
  runs:
    steps:
      - {uses: compiler, with: {name: "gcc-${{ inputs.version }}", link: "${{ inputs.cc == 1 }}"}}

- for: [egor-tensin/setup-clang]
  fallback: true
  inputs: {cc: {default: 1}}
  outputs:
    clang: {value: "clang${{ versionSuffix(inputs.version) }}"}
    clangxx: {value: "clang++${{ versionSuffix(inputs.version) }}"}
  runs:
    steps:
      - {uses: compiler, with: {name: "clang-${{ inputs.version }}", link: "${{ inputs.cc == 1 }}"}}

- for: [kylemayes/install-llvm-action]
  fallback: true
  runs:
    steps:
      - {uses: compiler, with: {name: "clang-${{ inputs.version }}", export: "${{ inputs.env }}"}}
      - run: |
          echo LLVM_PATH=/usr/lib/llvm${{ versionSuffix(inputs.version) }} >> $GITHUB_ENV
          echo /usr/lib/llvm${{ versionSuffix(inputs.version) }}/bin >> $GITHUB_PATH

- for: [aminya/setup-cpp]
  fallback: true
  runs:
    steps:
      - {uses: compiler, with: {name: "${{ inputs.compiler }}", link: true, export: true}, if: inputs.compiler}
      - {uses: lukka/get-cmake, with: {version: "${{ inputs.cmake }}"}, if: inputs.cmake || inputs.ninja}
      - {uses: tool, with: {program: meson}, if: inputs.meson}
      - {uses: hendrikmuhs/ccache-action, if: inputs.ccache}
      - {uses: lukka/run-vcpkg, with: {vcpkgDirectory: /opt/vcpkg}, if: inputs.vcpkg && inputs.vcpkg != 'false'}

- for: [lukka/run-vcpkg]
  inputs:
    vcpkgDirectory: {default: "${{ github.workspace }}/vcpkg"}
    vcpkgGitURL: {default: "${{ github.server_url }}/microsoft/vcpkg.git"}
  runs:
    steps:
      - {uses: apt, with: {packages: git curl zip unzip tar pkg-config}}
      - name: Install vcpkg
        run: |
          if [ ! -e '${{ inputs.vcpkgDirectory }}/.vcpkg-root' ]; then
            git clone -q --filter=blob:none '${{ inputs.vcpkgGitURL }}' '${{ inputs.vcpkgDirectory }}'
            git -C '${{ inputs.vcpkgDirectory }}' checkout -q '${{ inputs.vcpkgGitCommitId || 'HEAD' }}'
          fi
          '${{ inputs.vcpkgDirectory }}/bootstrap-vcpkg.sh' -disableMetrics
      - run: |
          echo 'VCPKG_ROOT=${{ inputs.vcpkgDirectory }}' >> $GITHUB_ENV
          echo 'RUNVCPKG_VCPKG_ROOT=${{ inputs.vcpkgDirectory }}' >> $GITHUB_ENV
          echo 'VCPKG_DEFAULT_TRIPLET=${{ env.VCPKG_DEFAULT_TRIPLET || (runner.arch == 'ARM64' && 'arm64-linux' || 'x64-linux') }}' >> $GITHUB_ENV
          echo '${{ inputs.vcpkgDirectory }}' >> $GITHUB_PATH
      - {run: vcpkg install, if: "inputs.runVcpkgInstall == 'true'"}

- for: [lukka/run-cmake]
  inputs:
    cmakeListsTxtPath: {default: "${{ github.workspace }}/CMakeLists.txt"}
  runs:
    steps:
      - if: inputs.workflowPreset
        working-directory: &source ${{ inputs.cmakeListsTxtPath }}/..
        run: cmake --workflow --preset '${{ inputs.workflowPreset }}'
      - if: inputs.configurePreset
        working-directory: *source
        run: cmake --preset '${{ inputs.configurePreset }}' ${{ joinArguments(inputs.configurePresetAdditionalArgs) }}
      - if: inputs.buildPreset
        working-directory: *source
        run: cmake --build --preset '${{ inputs.buildPreset }}' ${{ joinArguments(inputs.buildPresetAdditionalArgs) }}
      - if: inputs.testPreset
        working-directory: *source
        run: ctest --preset '${{ inputs.testPreset }}' ${{ joinArguments(inputs.testPresetAdditionalArgs) }}
      # Before version 10 it had no presets.
      - if: inputs.buildDirectory
        working-directory: *source
        run: cmake -B '${{ inputs.buildDirectory }}' ${{ inputs.cmakeBuildType && format('-DCMAKE_BUILD_TYPE={0}', inputs.cmakeBuildType) }} ${{ inputs.cmakeAppendedArgs }}
      - if: inputs.buildDirectory && inputs.buildWithCMake != 'false'
        working-directory: *source
        run: cmake --build '${{ inputs.buildDirectory }}' ${{ inputs.buildWithCMakeArgs }}

- for: [threeal/cmake-action]
  inputs:
    source-dir: {default: .}
  outputs:
    build-dir: {value: &build "${{ inputs.build-dir || format('{0}/build', inputs.source-dir) }}"}
  runs:
    steps:
      - env:
          BUILD: *build
          OPTIONS: ${{ inputs.options }}
          ARGS: ${{ inputs.args }}
        run: >-
          cmake '${{ inputs.source-dir }}' -B "$BUILD"
          ${{ inputs.generator && format('-G "{0}"', inputs.generator) }}
          ${{ inputs.c-compiler && format('-DCMAKE_C_COMPILER="{0}"', inputs.c-compiler) }}
          ${{ inputs.cxx-compiler && format('-DCMAKE_CXX_COMPILER="{0}"', inputs.cxx-compiler) }}
          ${{ inputs.c-flags && format('-DCMAKE_C_FLAGS="{0}"', inputs.c-flags) }}
          ${{ inputs.cxx-flags && format('-DCMAKE_CXX_FLAGS="{0}"', inputs.cxx-flags) }}
          $(for option in $OPTIONS; do echo "-D$option"; done) $ARGS
      - if: inputs.run-build != 'false'
        env:
          BUILD: *build
        run: cmake --build "$BUILD" ${{ inputs.build-args }}
