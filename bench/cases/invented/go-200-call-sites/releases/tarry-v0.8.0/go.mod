module example.com/tarry

go 1.22
