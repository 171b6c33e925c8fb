FROM python:3.15-slim AS build
WORKDIR /src
RUN pip install --no-cache-dir uv
COPY . .
RUN uv venv /opt/matinee \
    && uv pip install --python /opt/matinee --no-cache --constraints requirements.txt . \
    && find /opt/matinee -type d -name tests -prune -exec rm -r {} + \
    && python -m compileall -q /opt/matinee/lib

FROM python:3.15-slim
# With it, Pillow writes Arabic and Hebrew names in charts from right to left.
RUN apt-get update && apt-get install -y --no-install-recommends libfribidi0 \
    && rm -r /var/lib/apt/lists
RUN useradd --uid 1000 --create-home matinee && install -d -o matinee -g matinee /data
COPY --from=build /opt/matinee /opt/matinee
ENV PATH=/opt/matinee/bin:$PATH MATINEE_DATA_DIR=/data
USER matinee
WORKDIR /data
VOLUME /data
HEALTHCHECK --interval=60s --timeout=10s --start-period=60s CMD ["matinee", "health"]
ENTRYPOINT ["matinee"]
CMD ["run"]
