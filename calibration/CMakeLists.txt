find_package(JPEG REQUIRED)
pkg_check_modules(IMAGE_CODECS REQUIRED IMPORTED_TARGET spng libwebp libexif stb)

spotter_library(spotter_jobs FOLDERS jobs PUBLIC spotter_common)
spotter_library(spotter_images FOLDERS images PUBLIC spotter_common PRIVATE JPEG::JPEG PkgConfig::IMAGE_CODECS)
spotter_library(spotter_metrics FOLDERS metrics PUBLIC spotter_cards)
