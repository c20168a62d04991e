namespace Billing;

public static class Checkout
{
    public static Invoice Charge(Order order) => new Invoice(order.Amount);
}
