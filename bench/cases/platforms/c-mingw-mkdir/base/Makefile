CFLAGS = -Wall -O2

app: cache.c
	$(CC) $(CFLAGS) -o $@ $<
