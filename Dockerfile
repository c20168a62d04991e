# The action's image. BASE can be any Debian or Ubuntu image whose python3 is 3.14 or newer and includes pip.
ARG BASE=python:3.14-slim-trixie
FROM ${BASE}

RUN if ! command -v git-lfs >/dev/null; then \
      apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates git git-lfs >/dev/null \
      && rm -rf /var/lib/apt/lists/*; \
    fi \
 && git config --system safe.directory '*'

WORKDIR /src
COPY constraints.txt pyproject.toml README.md ./
COPY prompts prompts
COPY bot bot

# The runner builds this image for every job, so uv does the installation and only the modules that every run imports
# are compiled to bytecode.
ENV PATH=/opt/venv/bin:$PATH
RUN python3 -m pip install --quiet --no-cache-dir --disable-pip-version-check --root-user-action ignore \
      --target /tmp/uv --constraint constraints.txt uv \
 && python3 -m venv --without-pip /opt/venv \
 && /tmp/uv/bin/uv pip install --quiet --no-cache --python /opt/venv \
      --constraints constraints.txt --build-constraints constraints.txt . \
 && rm -r /tmp/uv \
 && env -u PYTHONDONTWRITEBYTECODE /opt/venv/bin/python -c 'import compile_fix.cli, compile_fix.action'

# The engine can mount a large source tree from a volume into each sandbox, instead of copying it.
VOLUME /tmp

# No shell: it would drop the INPUT_* variables that have a hyphen.
ENTRYPOINT ["/opt/venv/bin/compile-fix", "action"]
