#!/bin/sh
# Do the main job outside the checkout: from a wheel built out of the source archive, then from the git URL.
set -eu
checkout=$(pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$UV" build --quiet --out-dir "$scratch/dist"
"$UV" venv --quiet --python "$1" "$scratch/env"
cd "$scratch"
for source in dist/*.whl "git+file://$checkout"; do
    "$UV" pip install --quiet --python env --reinstall-package influence "$source"
    rm -rf job
    env/bin/influence init job
    env/bin/influence tune job/study.toml --budget 12
    env/bin/influence optimize job/study.influence
    env/bin/influence export job/study.influence -o job/best.sh
    sh job/best.sh > /dev/null
    test -s job/study.influence/report.html
    echo "ok: $(env/bin/python --version), $source"
done
