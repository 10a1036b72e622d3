caper_add_folder(. OPTIMISE 1
  USES tools_lib_system host_runtime host_profile nlohmann_json::nlohmann_json PkgConfig::libdw
    Boost::headers)

# The files that pages are made from.
find_file(CAPER_CHART_JS chart.min.js
  PATH_SUFFIXES share/javascript/chart.js share/nodejs/chart.js/dist
  DOC "Chart.js 3.9, minified, which reports and plots embed")
if(NOT EXISTS "${CAPER_CHART_JS}" OR IS_DIRECTORY "${CAPER_CHART_JS}")
  message(FATAL_ERROR "Caper's reports need Chart.js 3.9. Install Debian's libjs-chart.js, or set "
    "CAPER_CHART_JS to the chart.min.js of npm's chart.js@3.9")
endif()
file(REAL_PATH "${CAPER_CHART_JS}" chart_js)
configure_file("${chart_js}" ${PROJECT_BINARY_DIR}/${CAPER_DATA_DIR}/pages/chart.min.js COPYONLY)
install(FILES "${chart_js}" DESTINATION ${CAPER_DATA_DIR}/pages RENAME chart.min.js)

file(GLOB pages CONFIGURE_DEPENDS pages/*)
caper_ship(${CAPER_DATA_DIR}/pages ${pages})
