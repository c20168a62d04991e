"""Small projects to build."""

MAIN_SOURCE = "int main(void) { return 0; }\n"
MAKEFILE = "demo: demo.c\n\t$(CC) -o demo demo.c\n"
MAKE_PROJECT = {"demo.c": MAIN_SOURCE, "Makefile": MAKEFILE}
# Only its documentation describes the build.
UNDETECTABLE_PROJECT = {
    "demo.c": "#ifndef FLAVOUR\n#error no flavour\n#endif\n" + MAIN_SOURCE,
    "notes/porting.txt": "Give the compiler a FLAVOUR. See https://docs.test/building for more.\n",
    "README": "A demo.\n",
}
VALID_PLAN = {"commands": ["cc -DFLAVOUR -o demo demo.c"]}
FAILING_PLAN = {"commands": ["cc -o demo demo.c"]}
