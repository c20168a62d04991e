using Thermo.Alerts;
using Thermo.Core;

Console.WriteLine(Alert.Describe(new Series([4, 19, 7])));
