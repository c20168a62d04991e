CFLAGS = -std=c11 -Wall -Werror

wordcount: main.o words.o
	$(CC) -o $@ main.o words.o

main.o words.o: words.h
