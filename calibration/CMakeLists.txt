find_package(JPEG REQUIRED)
pkg_check_modules(IMAGE_CODECS REQUIRED IMPORTED_TARGET spng libwebp libexif stb)

spotter_library(spotter_jobs FOLDERS jobs PUBLIC spotter_common)
spotter_library(spotter_images FOLDERS images PUBLIC spotter_common PRIVATE JPEG::JPEG PkgConfig::IMAGE_CODECS)
spotter_library(spotter_metrics FOLDERS metrics PUBLIC spotter_cards)
spotter_library(spotter_datasets FOLDERS datasets PUBLIC spotter_jobs spotter_metrics spotter_images)

pkg_check_modules(LABEL_FORMATS REQUIRED IMPORTED_TARGET pugixml yaml-cpp)
find_library(CSV_LIBRARY csv REQUIRED)
spotter_library(spotter_annotations FOLDERS annotations PUBLIC spotter_datasets
                PRIVATE spotter_source PkgConfig::LABEL_FORMATS ${CSV_LIBRARY})
spotter_library(spotter_evaluation FOLDERS evaluation PUBLIC spotter_annotations spotter_path)
