"""How large a case may be. Types alone decide, so a refusal allocates nothing."""

MAX_ELEMENTS = 2**22  # in one value or buffer
MAX_TOTAL_ELEMENTS = 2**26  # over all values of one call, counting every lane
MAX_CASE_ELEMENTS = 2**28  # the same, over all calls
MAX_READS = 2**28  # elements that the steps of one call take as arguments, counting every lane
MAX_PRODUCTS = 2**30  # in the contractions of one call, counting every lane
MAX_RANK = 8
MAX_KEY_ITEMS = 24  # NumPy 1 takes no more than 32
MAX_STEPS = 1024
MAX_EVALUATIONS = 2**20  # steps times the lanes or Jacobian rows that run them
MAX_NESTING = 4
MAX_LOOP_STEPS = 256
MAX_CALLS = 64
MAX_FILE_BYTES = 64 * 2**20
