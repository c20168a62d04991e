using Till.Receipts;

Console.WriteLine(Receipt.Format([("tea", 450), ("rye", 300)]));
