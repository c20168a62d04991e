namespace Store;

public static class Shipping
{
    public static int GetFee(int total, bool isMember)
    {
        var threshold = 50;
        return total >= threshold ? 0 : 5;
    }
}
