<?php
// PHP has no library written in PHP, but it comes with the runner of its own tests.
file_put_contents('a.phpt', "--TEST--\na\n--FILE--\n<?php for (\$i = 0; \$i < 1500; \$i++) echo \"\$i\\n\";\n--EXPECT--\n" . implode("\n", range(3000, 4500)));
putenv('NO_INTERACTION=1');
putenv('REPORT_EXIT_STATUS=0'); // The test fails, so that the runner works out a diff.
$_SERVER['argv'] = $argv = ['run-tests.php', '-p', PHP_BINARY, 'a.phpt'];
$_SERVER['argc'] = $argc = count($argv);
require dirname(PHP_BINARY, 2) . '/lib/php/build/run-tests.php';
