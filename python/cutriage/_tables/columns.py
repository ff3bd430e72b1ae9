"""The columns of a table that cutriage reads, in lower case."""

CODE = "cuda_code"
TASK = "pytorch_code_functional"
NUMBERS = {"level_id", "task_id", "cuda_speedup_native", "max_diff"}
TRUTH = "correct"

TASK_COLUMNS = {"op_name", "level_id", "task_id", TASK}
ROW_COLUMNS = TASK_COLUMNS | NUMBERS | {"kernel_name", CODE, TRUTH}

# A conversion adds this to a row that it could not read, or not in full.
PROBLEM = "cutriage_problem"
