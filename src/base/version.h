#pragma once

#define PERF2DB_VERSION "2.0.0"
