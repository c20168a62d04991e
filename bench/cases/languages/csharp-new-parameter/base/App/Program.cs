using Billing;

var order = new Order(12, "EUR");
Console.WriteLine(Checkout.Charge(order));
Console.WriteLine(Refunds.Refund(order));
