using Store;

Console.WriteLine(Shipping.GetFee(40, isMember: true));
Console.WriteLine(Shipping.GetFee(40, isMember: false));
