build/app: $(shell find src -name '*.kt')
	kotlinc -Werror src -d $@
