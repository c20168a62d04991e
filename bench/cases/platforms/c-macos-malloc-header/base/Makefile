CFLAGS = -Wall -O2

app: reverse.c
	$(CC) $(CFLAGS) -o $@ $<
