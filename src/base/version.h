#pragma once

#define PERF2DB_VERSION "1.0.0"
