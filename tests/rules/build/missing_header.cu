#include "nowhere.h"  // expect: compile-error (build.missing-include) "nowhere.h"
