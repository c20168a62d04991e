module example.com/shop

go 1.24

require example.com/tarry v0.8.0
