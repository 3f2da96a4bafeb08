#!/bin/sh
# Makes the samples in this folder, which are 61 x 45 pixels, with encoders
# other than Go's. Needs ImageMagick, libjpeg-turbo, libwebp and gifsicle.
set -eu
cd "$(dirname "$0")"
t=$(mktemp -d)
trap 'rm -r "$t"' EXIT

for n in 1 2 3; do
	convert -seed $n -size 61x45 plasma: -fill white -draw "rectangle 4,4 30,$((n * 9))" -depth 8 -strip "$t/$n.ppm"
	convert "$t/$n.ppm" -colors 16 -strip "$t/$n.gif"
done
convert "$t/1.ppm" \( -size 61x45 radial-gradient: \) -alpha off -compose CopyOpacity -composite -depth 8 -strip "$t/alpha.png"
printf '0;\n1;\n2;\n' >"$t/scans"

cjpeg "$t/1.ppm" >baseline.jpg
cjpeg -quality 100 -optimize -sample 1x1 "$t/1.ppm" >dense.jpg
cjpeg -quality 2 "$t/1.ppm" >extended.jpg 2>/dev/null
cjpeg -restart 1B "$t/1.ppm" >restarts.jpg
cjpeg -sample 3x2 "$t/1.ppm" >sampling.jpg
cjpeg -scans "$t/scans" "$t/1.ppm" >three-scans.jpg
cjpeg -progressive -quality 95 "$t/1.ppm" >progressive.jpg
cjpeg -progressive -restart 2B -sample 2x1 "$t/1.ppm" >progressive-restarts.jpg
convert "$t/1.ppm" -colorspace CMYK -quality 50 -strip cmyk.jpg

convert "$t/1.ppm" -colors 4 -interlace PNG -strip interlaced.png
convert "$t/1.ppm" -colorspace Gray -posterize 5 -define png:bit-depth=16 -define png:color-type=0 -strip deep.png

gifsicle -O3 --colors 32 --interlace "$t/1.gif" "$t/2.gif" "$t/3.gif" >animated.gif

cwebp -quiet -q 95 "$t/1.ppm" -o lossy.webp
cwebp -quiet -q 20 -m 0 -segments 1 "$t/1.ppm" -o lossy-coarse.webp
cwebp -quiet "$t/alpha.png" -o lossy-alpha.webp
cwebp -quiet -alpha_method 0 "$t/alpha.png" -o lossy-raw-alpha.webp
cwebp -quiet -z 9 "$t/1.ppm" -o lossless.webp
convert "$t/1.gif" "$t/palette.png"
cwebp -quiet -z 9 "$t/palette.png" -o lossless-palette.webp
img2webp -lossy "$t/alpha.png" -lossless "$t/palette.png" -lossy "$t/3.ppm" -o animated.webp 2>/dev/null
