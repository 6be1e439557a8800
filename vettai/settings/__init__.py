"""The sections of the config file, one module for each subject. `vettai.config` puts them together."""
