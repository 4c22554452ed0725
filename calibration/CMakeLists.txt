find_package(JPEG REQUIRED)
pkg_check_modules(GLib REQUIRED IMPORTED_TARGET glib-2.0)
pkg_check_modules(IMAGE_CODECS REQUIRED IMPORTED_TARGET spng libwebp libexif stb)

spotter_library(spotter_jobs FOLDERS jobs PUBLIC spotter_common)
spotter_library(spotter_images FOLDERS images PUBLIC spotter_common
                PRIVATE JPEG::JPEG PkgConfig::GLib PkgConfig::IMAGE_CODECS)
spotter_library(spotter_metrics FOLDERS metrics PUBLIC spotter_cards)
spotter_library(spotter_datasets FOLDERS datasets PUBLIC spotter_jobs spotter_metrics spotter_images
                PRIVATE PkgConfig::GLib)

pkg_check_modules(LABEL_FORMATS REQUIRED IMPORTED_TARGET pugixml yaml-cpp)
find_library(CSV_LIBRARY csv REQUIRED)
spotter_library(spotter_annotations FOLDERS annotations PUBLIC spotter_datasets
                PRIVATE spotter_source PkgConfig::GLib PkgConfig::LABEL_FORMATS ${CSV_LIBRARY})
spotter_library(spotter_evaluation FOLDERS evaluation PUBLIC spotter_annotations spotter_path)
spotter_library(spotter_metrics_json FOLDERS json PUBLIC spotter_metrics)
spotter_library(spotter_report FOLDERS report PUBLIC spotter_evaluation spotter_metrics_json)
spotter_library(spotter_doctor FOLDERS doctor PUBLIC spotter_evaluation)

find_package(SQLite3 3.35 REQUIRED)
pkg_check_modules(Zstd REQUIRED IMPORTED_TARGET libzstd)
spotter_library(spotter_database FOLDERS database PUBLIC spotter_common PRIVATE SQLite::SQLite3)
spotter_library(spotter_loop_options FOLDERS options PUBLIC spotter_json)
spotter_library(spotter_sampling FOLDERS sampling PUBLIC spotter_evaluation spotter_loop_options spotter_database)
spotter_library(spotter_audit FOLDERS audit PUBLIC spotter_sampling)
spotter_library(spotter_capture FOLDERS capture PUBLIC spotter_sampling PRIVATE PkgConfig::Zstd)

find_package(Eigen3 REQUIRED NO_MODULE)
spotter_library(spotter_qdq FOLDERS qdq PUBLIC spotter_graph)
spotter_library(spotter_quantizer FOLDERS fitting quantizer PUBLIC spotter_qdq spotter_evaluation
                PRIVATE spotter_metrics_json Eigen3::Eigen)
spotter_library(spotter_recalibration FOLDERS recalibration PUBLIC spotter_quantizer spotter_capture
                PRIVATE spotter_audit spotter_metrics_json)
