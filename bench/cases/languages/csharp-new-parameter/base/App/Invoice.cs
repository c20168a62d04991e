namespace Billing;

public sealed record Order(int Amount, string Currency);

public sealed record Invoice(int Amount)
{
    public override string ToString() => $"{Amount}";
}
