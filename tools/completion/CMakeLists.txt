# Each script only asks `caper __complete`, so none knows a flag.
install(FILES caper.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME caper)
install(FILES caper.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _caper)
install(FILES caper.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
