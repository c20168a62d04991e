namespace Thermo.Core;

public sealed class Series(IReadOnlyList<int> readings)
{
    public int MinValue() => readings.Min();

    public int MaxValue() => readings.Max();

    public int Range() => MaxValue() - MinValue();
}
