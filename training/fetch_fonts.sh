#!/bin/sh
# Copies the fonts of the generated pages from Debian's packages into the directory $1.
# It installs nothing. DejaVu and STIX are reserved for the benchmarks.
set -eu
mkdir -p "$1"
output_directory=$(realpath "$1")
work_directory=$(mktemp -d)
trap 'rm -r "$work_directory"' EXIT
cd "$work_directory"
apt-get download fonts-arphic-gbsn00lp fonts-arphic-gkai00mp \
    fonts-blankenburg fonts-breip fonts-cabin fonts-comic-neue \
    fonts-dancingscript fonts-dkg-handwriting fonts-ebgaramond fonts-joscelyn \
    fonts-kaushanscript fonts-kristi fonts-liberation2 fonts-open-sans \
    fonts-rufscript fonts-urw-base35
for package in *.deb; do dpkg -x "$package" .; done
# Leave out symbol fonts, one duplicate and the rarer italics.
find . -type f -name '*.[ot]tf' |
    grep -vE 'D050|Symbols|breipfont|Mono.*Italic|Oblique|(Bold|Semibold|Light|Demi)Italic' |
    xargs cp -t "$output_directory"
