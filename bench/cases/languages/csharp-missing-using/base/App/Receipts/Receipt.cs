namespace Till.Receipts;

public static class Receipt
{
    public static string Format(IReadOnlyList<(string Name, int Cents)> items)
    {
        return $"{items.Count} items";
    }
}
