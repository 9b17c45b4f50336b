# The BlueOS extension, for linux/arm/v7 and linux/arm64. Build it from the top of the checkout.
ARG BASE=debian:trixie-slim

FROM $BASE AS libraries
COPY deploy/blueos/packages.txt /usr/share/auvdiag/
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        $(grep -v '^#' /usr/share/auvdiag/packages.txt) \
    && rm -rf /var/lib/apt/lists/*

FROM libraries AS build
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends gcc python3-dev python3-pip
COPY deploy/blueos/requirements.txt /source/
RUN python3 -m venv --without-pip --system-site-packages /opt/auvdiag \
    && /opt/auvdiag/bin/python -m pip install --no-cache-dir --requirement /source/requirements.txt
COPY pyproject.toml README.md /source/
COPY onboard /source/onboard
COPY training /source/training
COPY export /source/export
RUN /opt/auvdiag/bin/python -m pip install --no-cache-dir --no-deps /source
# With no index, this fails unless the two lists meet every minimum in pyproject.toml.
RUN /opt/auvdiag/bin/python -m pip install --no-index "auvdiag[web]"

FROM libraries
COPY --from=build /opt/auvdiag /opt/auvdiag
COPY deploy/blueos/start.py deploy/blueos/auvdiag.toml /opt/auvdiag/
# `auvdiag status`, `tail` and `ack` look for the configuration here.
RUN ln -s /data /etc/auvdiag
ENV PATH=/opt/auvdiag/bin:$PATH
ENTRYPOINT ["/opt/auvdiag/bin/python", "/opt/auvdiag/start.py"]

ARG AUTHOR=auvdiag
ARG EMAIL=""
ARG README=""
ARG WEBSITE=""
LABEL version="0.3.0" \
      type="tool" \
      tags='["diagnostics", "safety", "data-collection"]' \
      requirements="core >= 1.1" \
      authors="[{\"name\": \"$AUTHOR\", \"email\": \"$EMAIL\"}]" \
      company="{\"about\": \"\", \"name\": \"$AUTHOR\", \"email\": \"$EMAIL\"}" \
      readme="$README" \
      links="{\"website\": \"$WEBSITE\"}"
# The host's network, because BlueOS's MAVLink router sends to its loopback. The autopilot runs on
# the same computer, so this gets one core at most, and yields that when others want it.
LABEL permissions='{\
  "HostConfig": {\
    "NetworkMode": "host",\
    "Binds": ["/usr/blueos/extensions/auvdiag:/data"],\
    "ReadonlyRootfs": true,\
    "Tmpfs": {"/run": "", "/tmp": ""},\
    "CapDrop": ["ALL"],\
    "SecurityOpt": ["no-new-privileges"],\
    "CpuPeriod": 100000,\
    "CpuQuota": 100000,\
    "CpuShares": 256,\
    "Memory": 536870912\
  }\
}'
