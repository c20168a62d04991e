package main

import (
	"fmt"
	"slices"

	"example.com/shop/cart"
	"example.com/shop/catalog"
	"example.com/shop/orders"
	"example.com/shop/users"
)

func main() {
	for _, rule := range slices.Concat(cart.Rules, catalog.Rules, orders.Rules, users.Rules) {
		fmt.Println(rule.Key, rule.Millis)
	}
}
