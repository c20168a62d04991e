namespace Billing;

public static class Refunds
{
    public static Invoice Refund(Order order) => new Invoice(-order.Amount);
}
