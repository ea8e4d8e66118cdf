# Spends its time in the standard library.
require 'pp'
require 'rbconfig'
400.times { RbConfig::CONFIG.pretty_inspect }
