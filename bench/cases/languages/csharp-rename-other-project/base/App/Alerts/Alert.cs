using Thermo.Core;

namespace Thermo.Alerts;

public static class Alert
{
    private const int Limit = 15;

    public static string Describe(Series series) =>
        series.MaxValue() > Limit ? $"alert at {series.MaxValue()}" : "normal";
}
