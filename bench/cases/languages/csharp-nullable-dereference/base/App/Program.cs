using Portal;

Console.WriteLine(Greeting.Create(1));
Console.WriteLine(Greeting.Create(2));
